package main

func Example() {
	main()
	// Output:
	// refused: Agent is already processing. Specify streamingBehavior ('steer' or 'followUp') to queue the message.
	// queued, then: delivered [Keep the old names.]
	// queued, then: delivered [Then write the tests.]
}
