"""What tests share: the engines, the corpus, and the programs that judge our results."""
