package main

func Example() {
	main()
	// Output:
	// an input is handled
	// an input is delivered
	//   user: Deploy to production, or else to staging.
	//   toolResult: not run: blocked by deployer: production is frozen
	//   toolResult: deployed to staging
	//   assistant: It is on staging.
	// an input is handled
	//   deployer: 6 messages
}
