"""The reduction of rows to cells and score distributions, in whichever engine holds the rows."""
