// Package config finds the agent directory, reads the files that users write,
// and loads and saves settings.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/midturn/midturn/internal/jsonx"
)

// ReadText reads a text file as editors save it: UTF-8, or UTF-16 with a byte
// order mark. Its lines end in "\n".
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

// ReadJSON decodes a JSON file into v. The file may hold comments and trailing
// commas, or nothing at all. A missing file is an [io/fs.ErrNotExist].
func ReadJSON[T any](path string, v *T) error {
	text, err := ReadText(path)
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	data, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	err = jsonx.Unmarshal(data, v)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		line := 1 + bytes.Count(data[:wrong.ByteOffset], []byte("\n"))
		return fmt.Errorf("%s: line %d: %s must be %s", path, line, wrong.JSONPointer, wrong.GoType.Kind())
	}
	return err
}

var _ reflect.Kind
