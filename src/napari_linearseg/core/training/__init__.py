"""From labelled images to a model, with a trainer for each kind of stage."""
