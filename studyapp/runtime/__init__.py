"""Running a site: the server, the process for heavy work, scratch space, logs and checks."""
