"""One trainer for each kind of stage."""
