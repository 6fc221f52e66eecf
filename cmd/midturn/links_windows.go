package main

// awaitTyping need not wait, since Windows stops no process for reading.
func awaitTyping() bool { return true }
