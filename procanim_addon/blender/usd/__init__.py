"""Reading and writing USD: the parts that every kind's export shares."""
