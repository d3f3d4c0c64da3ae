"""Finding what each rollback undoes, and whether that work ends up shipped."""
