package main

func Example() {
	main()
	// Output:
	// asked: Refund $250 for order A17?
	// restarted, and still waiting: true
	// paid: $250 for order A17
	// model: Your $250 is on its way.
	// a second click is a duplicate: true
}
