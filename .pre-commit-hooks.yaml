- id: reflectfb-lock
  name: reflectfb lock --check
  description: Fails if a class differs from its lock file. List your modules in `args`.
  entry: reflectfb lock --check
  # It imports your modules, so it runs in your project's environment.
  language: system
  pass_filenames: false
  always_run: true
