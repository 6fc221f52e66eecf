package tui

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualHasAllThatHelpLists(t *testing.T) {
	data, err := os.ReadFile("../../../docs/terminal.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(data)
	for _, c := range builtins() {
		if usage := "`" + strings.TrimSpace("/"+c.name+" "+c.takes) + "`"; !strings.Contains(manual, usage) {
			t.Errorf("the manual lacks %s", usage)
		}
	}
	for _, h := range keyHelp() {
		for key := range strings.SplitSeq(strings.NewReplacer("↑", "up", "←", "left").Replace(h.key), ", ") {
			if strings.Contains(key, "+") && !strings.Contains(strings.ToLower(manual), key) {
				t.Errorf("the manual lacks %s", key)
			}
		}
	}
}
