package main

func Example() {
	main()
	// Output:
	// user: Fix the build.
	// tool: 2 errors
	// user: Leave the tests alone.
	// model: I fixed both, and left the tests alone.
	// user: Then summarize.
	// model: Summary: two missing imports.
	// taken back (held: true): And use tabs.
}
