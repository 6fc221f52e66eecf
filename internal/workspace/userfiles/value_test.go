package userfiles

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func testEnv(name string) string {
	return map[string]string{"A": "1", "A_B": "2", "odd-name": "3", "DOLLAR": "$A"}[name]
}

func TestParseValue(t *testing.T) {
	for written, want := range map[string]string{
		"A": "A", "$A": "1", "${A}_B $A_B": "1_B 2", "${env:A}": "1", "${odd-name}": "3", "$DOLLAR": "$A",
		"$$A": "$A", "$!x": "!x", "$${A}": "${A}", "${a$$b}": "${a$b}", "ab${cd ${A}": "ab${cd 1",
		"${A:-d}": "1", "${X:-d}": "d", "${X:-}": "", "${env:X:-a:-b} ${A}": "a:-b 1", "${X:-{}}": "{}", "${A:-${X}}": "1",
	} {
		if got, err := ParseValue(written, testEnv); got != (Value{Text: want}) || err != nil {
			t.Errorf("%s became %+v, %v", written, got, err)
		}
	}
}

func TestWhatIsNoReferenceKeepsEveryCharacter(t *testing.T) {
	for _, written := range []string{"a$", "$5", "$@", "${", "${A", "ab${cd", "${}", "${5}", "${a b}", "${a-b}", "${:-d}", "${X:-d", "${env:}"} {
		if got, err := Expand(written, testEnv); got != written || err != nil {
			t.Errorf("%s became %s, %v", written, got, err)
		}
	}
}

func TestUnsetVariableIsNamedUnlessItMayBePartOfAKey(t *testing.T) {
	for written, want := range map[string]string{
		"$KEY": "needs KEY", "Bearer $KEY": "needs KEY", "a${KEY}b": "needs KEY", "?key=$MY_KEY&$OTHER_KEY": "needs MY_KEY",
		"sk-$secret": "$$", "sk-$SECRET": "$$", "${secret}": "$$", "${input:secret}": "not set",
	} {
		_, err := Expand(written, testEnv)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToLower(err.Error()), "secret") {
			t.Errorf("%s: %v", written, err)
		}
	}
}

func TestCommands(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are written for sh")
	}
	for written, want := range map[string]string{
		`!X=key; echo " $X"`: "key", "!echo secret; exit 3": "exit status 3", "!true secret": "printed nothing", "!yes secret": "gave none",
	} {
		value, err := ParseValue(written, testEnv)
		if err != nil {
			t.Fatal(err)
		}
		got, err := value.Fetch(t.Context(), (*exec.Cmd).Run)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") || err == nil && got != want {
			t.Errorf("%s: got %.200q", written, got)
		}
	}
}
