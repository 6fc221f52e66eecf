package provider

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/llm"
)

// Failure is a server's complaint, before it is sorted and cleared of secrets.
type Failure struct {
	message     string
	labels      string // the types, codes and reasons that came with it
	status      int    // of the response, or 0 in a stream
	inner       int    // the status that the body names, which for a router is its upstream's
	retryAfter  time.Duration
	shouldRetry string        // the header
	kind        llm.ErrorKind // if it is known already
	fix         string        // that goes with that kind
}

func (f *Failure) Error() string { return f.message }

// StreamFailure returns the failure that an event reports.
func StreamFailure(data []byte) *Failure {
	return cmp.Or(parseFailure(data), &Failure{message: string(data)})
}

// Halted returns the failure of a reply that the service ended for the given reason. Its details may be empty.
func Halted(kind llm.ErrorKind, reason string, details ...string) *Failure {
	f := &Failure{kind: kind, message: "the reply was ended early (" + reason + ")"}
	for _, detail := range details {
		if detail != "" && detail != reason {
			f.message += ": " + detail
		}
	}
	if kind == llm.Rejected {
		f.fix = "Reword the request, or choose another model"
	}
	return f
}

func responseFailure(resp *http.Response, doc []byte) *Failure {
	f := StreamFailure(doc)
	f.status, f.shouldRetry = resp.StatusCode, resp.Header.Get("X-Should-Retry")
	f.retryAfter = cmp.Or(retryAfter(resp.Header), f.retryAfter)
	if text := strings.TrimSpace(f.message); text == "" || text[0] == '<' { // a proxy's web page
		f.message = http.StatusText(f.status)
	}
	if to, err := resp.Location(); err == nil && f.status/100 == 3 {
		f.message = "it redirects to " + PublicURL(to.String()) + ": change the base URL if you trust that address"
	}
	return f
}

// retryAfter reads the headers as parseRetryAfterHeader does in OpenAI's SDK.
func retryAfter(h http.Header) time.Duration {
	const longest = 365 * 24 * time.Hour // more could overflow
	for _, header := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(header.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n*float64(header.unit), float64(longest)))
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

// errorDoc covers the shapes in which servers report errors. Hardly a key has
// the same type on all of them.
type errorDoc struct {
	Error    jsonx.Raw     `json:"error"`
	Message  jsonx.Raw     `json:"message"`
	Detail   jsonx.Raw     `json:"detail"`
	Type     jsonx.Raw     `json:"type"`
	Code     jsonx.Raw     `json:"code"`
	Status   jsonx.Raw     `json:"status"`
	HTTPCode jsonx.Raw     `json:"status_code"`     // Groq's, in a stream
	Details  jsonx.Raw     `json:"details"`         // Google's
	Inner    FilterResults `json:"innererror"`      // Azure's, on Chat Completions
	Filters  FilterResults `json:"content_filters"` // and on Responses
	Metadata struct {
		Raw jsonx.Raw `json:"raw"` // OpenRouter's copy of its upstream's answer
	} `json:"metadata"`
}

// parseFailure returns nil if doc is not a report of an error.
func parseFailure(doc []byte) *Failure {
	var f Failure
	f.read(doc, 0)
	if f.message == "" {
		return nil
	}
	return &f
}

func (f *Failure) read(doc []byte, depth int) {
	var list []jsonx.Raw
	if jsonx.Unmarshal(doc, &list) == nil && len(list) > 0 {
		doc = list[0]
	}
	var e errorDoc
	if depth > 4 || jsonx.Unmarshal(doc, &e) != nil {
		return
	}
	f.labels += " " + Text(e.Type) + " " + Text(e.Code) + " " + Text(e.Status) + " " + Text(e.Details)
	if code, _ := strconv.Atoi(cmp.Or(Text(e.HTTPCode), Text(e.Code))); code >= 400 && code < 600 {
		f.inner = code
	}
	var details []struct {
		RetryDelay string `json:"retryDelay"`
	}
	_ = jsonx.Unmarshal(e.Details, &details) // other shapes name no delay
	for _, d := range details {
		delay, _ := time.ParseDuration(d.RetryDelay)
		f.retryAfter = max(f.retryAfter, delay)
	}
	f.message = cmp.Or(Text(e.Message), Text(e.Detail), f.message)
	if categories := cmp.Or(e.Inner.String(), e.Filters.String()); categories != "" {
		f.message = "(" + categories + ") " + f.message // first, since a long message is cut
	}
	if nested := cmp.Or(Text(e.Metadata.Raw), Text(e.Error)); jsonx.Valid([]byte(nested)) {
		f.read([]byte(nested), depth+1)
	} else if nested != "" {
		f.message = strings.TrimPrefix(f.message+": "+nested, ": ")
	}
}

// Text returns the string that a JSON value holds, or else its JSON. Null is "".
func Text(value jsonx.Raw) string {
	switch value.Kind() {
	case 'n':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(make([]byte, 0, 64), value) // the only error is invalid UTF-8, which it replaces
		return string(text)
	}
	return string(value)
}

// Unnamed is the provider of a server that is known by its address alone.
const Unnamed = "custom"

func (c *Client) name() string {
	if c.info.Provider == Unnamed {
		return c.info.BaseURL
	}
	return c.info.Provider
}

// explain turns a failure into one line with its cause and fix.
func (c *Client) explain(f *Failure) *llm.Error {
	kind, fix := f.kind, f.fix
	if kind == "" {
		kind, fix = f.sort(c.info)
	}
	message := c.name()
	if status := cmp.Or(f.status, f.inner); status != 0 {
		message += " answered " + strconv.Itoa(status)
	}
	message += ": " + c.quote(f.message)
	if fix != "" {
		message = fmt.Sprintf("%s. %s", strings.TrimRight(message, "."), fix)
	}
	return &llm.Error{Kind: kind, Message: message, Status: f.status, RetryAfter: f.retryAfter}
}

const longestQuote = 600

// quote makes a server's words fit for a terminal or a log: one short line, with no secret.
func (c *Client) quote(text string) string {
	text = textx.OneLine(c.secrets.Hide(text)) // before the cut, which could leave half of a secret
	if len(text) > longestQuote {
		text = text[:longestQuote] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
