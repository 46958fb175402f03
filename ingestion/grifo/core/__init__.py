"""Small parts that every stage uses, and that know no stage."""
