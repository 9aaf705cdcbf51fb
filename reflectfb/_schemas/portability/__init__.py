"""What stops flatc 25.12.19 from generating code that compiles, in some of its languages."""
