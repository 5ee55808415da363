"""A study's data and results as pages and files. Only the payment list holds recruiter ids."""
