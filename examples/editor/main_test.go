package main

func Example() {
	main()
	// Output:
	// The run was aborted. The editor has 1 image, and:
	// Make it look like this.
	// Then deploy it.
	// No, wait
}
