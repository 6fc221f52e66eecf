package httpapi

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn/internal/wire"
)

func TestALargeBodyIsRefusedOnlyWhileTooMuchIsArriving(t *testing.T) {
	synctest.Test(t, testRefusal) // which waits until its turns have ended
}

func testRefusal(t *testing.T) {
	const room = 3 * smallBody
	arriving.TryAcquire(maxArriving - room)
	defer arriving.Release(maxArriving - room)
	send := func(size int, rest ...io.Reader) error {
		text := strings.Repeat("x", size)
		body, err := receive(t.Context(), io.MultiReader(strings.NewReader(text), io.MultiReader(rest...)))
		if err == nil && string(body) != text {
			t.Errorf("%d of %d bytes came", len(body), size)
		}
		return err
	}
	if err := send(room + 1); wire.CodeOf(cutOff(err)) != wire.QueueFull {
		t.Errorf("past the bound: %v", err)
	}
	if err := send(room, iotest.ErrReader(io.ErrUnexpectedEOF)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("cut off: %v", err)
	}
	if err := errors.Join(send(room), send(room), send(smallBody), send(1)); err != nil {
		t.Errorf("room was not given back: %v", err)
	}
}

func TestARequestThatLastsGivesUpItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), handlingTime/2)
		defer cancel()
		if err := takeTurn(t.Context(), wire.MaxRecord); err != nil {
			t.Fatal(err)
		}
		if takeTurn(ctx, 1) == nil {
			t.Error("a second body did not wait")
		}
		if err := takeTurn(t.Context(), wire.MaxRecord); err != nil {
			t.Error(err)
		}
	})
}

func TestASenderThatStallsKeepsNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const room = 2 * smallBody
		arriving.TryAcquire(maxArriving - room)
		defer arriving.Release(maxArriving - room)
		text := strings.Repeat("x", room)
		rest, sender := io.Pipe()
		stalled := make(chan error)
		go func() {
			_, err := receive(t.Context(), io.MultiReader(strings.NewReader(text), rest))
			stalled <- err
		}()
		time.Sleep(stallTime)
		synctest.Wait()
		if _, err := receive(t.Context(), strings.NewReader(text)); err != nil {
			t.Errorf("beside it: %v", err)
		}
		sender.Close()
		if err := <-stalled; wire.CodeOf(cutOff(err)) != wire.TooSlow {
			t.Errorf("the one that stalled: %v", err)
		}
	})
}
