"""The saved folder: reading, checking, downloading, and writing with one rename."""
