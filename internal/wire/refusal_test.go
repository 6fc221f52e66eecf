package wire

import "testing"

func TestASuccessIsNoRefusal(t *testing.T) {
	if code, status := CodeOf(nil), StatusOf(nil); code != "" || status != 200 {
		t.Errorf("got %q and %d", code, status)
	}
}
