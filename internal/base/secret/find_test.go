package secret

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/transform"
)

func TestATextGivesItsSecretsAway(t *testing.T) {
	const value = "0123456789+abcdefghij=="
	for _, text := range []string{
		`{"apiKey": "` + value + `"`, `// "GITHUB_PAT":"` + value + `",`, "API_KEY_PROD=" + value + "\r\n", `["--token", "` + value + `"]`, "-v --api-key " + value,
		`["--header", "Authorization: Bearer ` + value + `"]`, `"H": "{\"Authorization\": \"Bearer ` + value + `\"}"`, "host=a password=" + value + " user=b",
		"see postgres://me:" + value + "@host/db",
	} {
		if found := InText(text); !slices.Contains(found, value) {
			t.Errorf("%s gave %q", text, found)
		}
	}
	const ordinary = `{"maxTokensField": "max_completion_tokens", "AUTHOR": "Jonathan-Smithson-Jones", "KEY_FILE": "keys/a-long-name.pem",
		"apiKey": "$A_VARIABLE_WITH_A_LONG_NAME", "SSH_KEY": "~/.ssh/id_ed25519_work", "AUTH": "https://login.example.com/a",
		"AUTH_PROVIDER": "authorization_code", "AUTH_USER": "jane@example.com", "TOKEN_SCOPE": "repository-read-only", "KEY_VAULT": "production-vault",
		"args": ["--no-auth", "@example/a-long-package"], "GOOGLE_APPLICATION_CREDENTIALS": "/etc/google/account.json"}`
	if found := InText(ordinary); found != nil {
		t.Errorf("found %q", found)
	}
}

func TestAStreamHidesAKeyThatIsSavedWhileItRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const key = "0123456789abcdefghij"
		var saved []string
		var out strings.Builder
		set := &Set{Find: func() []string { return saved }}
		w := transform.NewWriter(&out, set.Stream())
		_, _ = w.Write([]byte("a "))
		saved = []string{key}
		time.Sleep(time.Second)
		_, _ = w.Write([]byte(key))
		if err := w.Close(); err != nil || out.String() != "a "+Marker {
			t.Errorf("got %q, %v", &out, err)
		}
	})
}
