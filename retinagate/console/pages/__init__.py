"""A module for each page. A route names the call that it needs, and the daemon says who may make it."""
