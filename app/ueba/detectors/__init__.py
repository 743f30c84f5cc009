"""Five ways to judge a row, behind one contract."""
