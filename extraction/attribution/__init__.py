"""Where concepts lie in an image, and how much each adds to a class's logit."""
