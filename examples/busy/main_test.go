package main

func Example() {
	main()
	// Output:
	// refused: Agent is already processing. Specify streamingBehavior ('steer' or 'followUp') to queue the message.
	// queued, then: heard [Keep the old names.]
	// queued, then: heard [Then write the tests.]
}
