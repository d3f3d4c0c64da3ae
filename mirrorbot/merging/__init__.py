"""The one merger: git merges and cherry-picks, with kept paths and resolved conflicts."""
