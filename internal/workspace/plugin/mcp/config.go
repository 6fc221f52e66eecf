package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

const defaultTimeout = time.Minute

// entry is one server of mcp.json.
type entry struct {
	Type string `json:"type"`

	Command string            `json:"command"`
	Args    []scalar          `json:"args"`
	Env     map[string]scalar `json:"env"`
	Cwd     string            `json:"cwd"`

	URL     string            `json:"url"`
	Headers map[string]scalar `json:"headers"`
	Auth    jsonx.Raw         `json:"auth"`
	// Other agents have these names for the URL.
	HTTPURL   string `json:"httpUrl"`
	ServerURL string `json:"serverUrl"`

	Timeout      float64   `json:"timeout"`
	Protocol     string    `json:"protocol"`
	Enabled      *bool     `json:"enabled"`
	Disabled     bool      `json:"disabled"`
	Exposure     string    `json:"exposure"`
	ToolExposure exposures `json:"toolExposure"`
	// Other agents have these: two names for the tools to leave out, and two for the only ones to offer.
	ExcludeTools  []string `json:"excludeTools"`
	DisabledTools []string `json:"disabledTools"`
	IncludeTools  []string `json:"includeTools"`
	EnabledTools  []string `json:"enabledTools"`

	name string
	// literal takes its values as they are, with no $VARIABLE or !command in them.
	literal bool
}

func (entry) OtherKeys() userfiles.OtherKeys {
	const approvals = "permission rules say which calls need approval"
	return userfiles.OtherKeys{Quiet: "description name", Advice: map[string]string{
		"oauth":        `midturn has no OAuth; give a token in "headers"`,
		"alwaysAllow":  approvals,
		"autoApprove":  approvals,
		"trust":        approvals,
		"allowedTools": `to offer only these, call it "includeTools"`,
	}}
}

func (e *entry) isOff() bool { return e.Disabled || e.Enabled != nil && !*e.Enabled }

// scalar is text that may be written without quotes, as a port often is.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch jsonx.Raw(data).Kind() {
	case '0', 't', 'f':
		*s = scalar(data)
		return nil
	}
	return jsonx.Unmarshal(data, (*string)(s))
}

func (e *entry) timeout() time.Duration {
	return cmp.Or(time.Duration(min(e.Timeout, math.MaxInt32)*float64(time.Second)), defaultTimeout)
}

func (e *entry) timedOut() error {
	return fmt.Errorf(`it did not answer within %v: if it needs longer, raise its "timeout"`, e.timeout())
}

func (e *entry) decode(data jsonx.Raw) error {
	if err := json.Unmarshal(data, e, jsonx.Options, json.MatchCaseInsensitiveNames(true)); err != nil {
		wrong, ok := errors.AsType[*json.SemanticError](err)
		if !ok || wrong.JSONPointer == "" {
			return errors.New(`it must be an object with a "command" or a "url"`)
		}
		key, _, _ := strings.Cut(string(wrong.JSONPointer[1:]), "/")
		return fmt.Errorf("%q must be %s", key, shapeOf(key))
	}
	e.Command = strings.TrimSpace(e.Command)
	e.URL = strings.TrimSpace(cmp.Or(e.URL, e.HTTPURL, e.ServerURL))
	kind := strings.ToLower(strings.TrimSpace(e.Type))
	isHTTP := slices.Contains([]string{"http", "streamable-http", "streamable_http", "streamablehttp"}, kind)
	switch {
	case kind == "sse":
		return errors.New(`the old SSE transport is not supported: use "type": "http", with the address that usually ends in /mcp`)
	case kind != "" && kind != "stdio" && !isHTTP:
		return errors.New(`"type" must be "stdio" or "http"`)
	case (e.Command == "") == (e.URL == ""):
		return errors.New(`give it either a "command" or a "url"`)
	case kind != "" && isHTTP != (e.URL != ""):
		return errors.New(`"stdio" goes with a "command", and "http" with a "url"`)
	case len(e.Auth) > 0:
		return errors.New(`"auth" is not supported: give a token in "headers"`)
	case e.Timeout < 0:
		return errors.New(`"timeout" must be ` + shapeOf("timeout"))
	}
	return nil
}

func shapeOf(key string) string {
	switch strings.ToLower(key) {
	case "args", "excludetools", "disabledtools", "includetools", "enabledtools":
		return "a list of strings"
	case "env", "headers", "toolexposure":
		return "an object whose values are strings"
	case "timeout":
		return "a number of seconds above 0, without quotes"
	case "enabled", "disabled":
		return "true or false, without quotes"
	}
	return "a string"
}
