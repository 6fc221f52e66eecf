package main

func Example() {
	main()
	// Output:
	// restarted, with these children:
	//   noise: ended
	//   price: waiting
	//   lifetime: ended
	// asked: Buy {"title":"Prices of heat pumps"}?
	// bought: Prices of heat pumps
	// lead: as quiet as a fridge; 6,000 euros after the grant; lasts 20 years
}
