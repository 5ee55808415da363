"""Steps that several methods share. They load torch, so a method imports them lazily."""
