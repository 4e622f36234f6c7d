"""Reading all that users' functions and objects are made of: their code, data and files."""
