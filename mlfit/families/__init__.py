"""All that differs between kinds of model: the loss, the link, the valid targets and what a prediction is."""
