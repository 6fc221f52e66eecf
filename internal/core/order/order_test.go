package order_test

import (
	"testing"

	"github.com/midturn/midturn/internal/core/order"
)

func TestATicketWaitsForAllBeforeIt(t *testing.T) {
	var line order.Line
	first, second, third := line.Join(), line.Join(), line.Join()
	first.Yield()
	<-first.Released()
	second.Done()
	second.Done()
	<-second.Released()
	if first.Waiting() || !third.Waiting() {
		t.Fatal("a ticket that yields must keep its place")
	}
	first.Done()
	if third.Waiting() {
		t.Fatal("the last ticket must have its turn")
	}
}
