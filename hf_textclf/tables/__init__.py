"""Users' files in and out. Every row that goes in comes out once, in order and unchanged, or the file is refused."""
