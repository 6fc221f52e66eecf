package userfiles

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSyntaxErrorRepeatsNoValue(t *testing.T) {
	for _, content := range []string{`{"key": secret}`, `{"key": "sk\secret"}`, "{\"key\": \"secret\n\"}"} {
		path := filepath.Join(t.TempDir(), "auth.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ParseJSON(path); err == nil || !strings.Contains(err.Error(), "line 1") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", content, err)
		}
	}
}
