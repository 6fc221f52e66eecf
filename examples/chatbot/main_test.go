package main

func Example() {
	main()
	// Output:
	// under m1 (seen before: true): No.
	// under m2 (seen before: true): The last merge.
	// under m3 (seen before: false): It is now.
}
