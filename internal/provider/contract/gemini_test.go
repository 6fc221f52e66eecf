package contract

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// geminiAPI is Google's. Like many of its models, it gives calls no ids.
type geminiAPI struct{}

type geminiPart struct {
	Text      string `json:"text"`
	Thought   bool   `json:"thought"`
	Signature string `json:"thoughtSignature"`
	Inline    object `json:"inlineData"`
	Call      *struct {
		ID   string         `json:"id"`
		Name string         `json:"name"`
		Args jsontext.Value `json:"args"`
	} `json:"functionCall"`
	Response *struct {
		ID       string            `json:"id"`
		Name     string            `json:"name"`
		Response map[string]string `json:"response"`
	} `json:"functionResponse"`
}

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

func (c geminiContent) count() (calls, results int) {
	for _, p := range c.Parts {
		if p.Call != nil {
			calls++
		} else if p.Response != nil {
			results++
		}
	}
	return calls, results
}

func (geminiAPI) read(model string, header http.Header, body []byte) ([]entry, error) {
	var req struct {
		System   geminiContent   `json:"systemInstruction"`
		Config   object          `json:"generationConfig"`
		Tools    []object        `json:"tools"`
		Contents []geminiContent `json:"contents"`
	}
	if err := strictly(body, &req); err != nil {
		return nil, err
	}
	if header.Get("X-Goog-Api-Key") != key {
		return nil, errors.New("wrong key")
	}
	var entries []entry
	var previous geminiContent
	for i, c := range req.Contents {
		owed, _ := previous.count()
		calls, results := c.count()
		switch {
		case len(c.Parts) == 0:
			return nil, fmt.Errorf("content %d has no parts", i)
		case results != owed:
			return nil, fmt.Errorf("content %d has %d results for %d calls", i, results, owed)
		case results > 0 && results < len(c.Parts):
			return nil, fmt.Errorf("content %d mixes results with other parts", i)
		case calls > 0 && previous.Role != "user":
			return nil, fmt.Errorf("the calls of content %d do not follow the user or results", i)
		}
		more, err := c.entries(model)
		if err != nil {
			return nil, err
		}
		entries, previous = append(entries, more...), c
	}
	return entries, nil
}

func (c geminiContent) entries(model string) (entries []entry, err error) {
	firstCall := slices.IndexFunc(c.Parts, func(p geminiPart) bool { return p.Call != nil })
	for i, p := range c.Parts {
		valid := p.Signature == sign(model, "") || p.Signature == "skip_thought_signature_validator"
		switch {
		case !valid && (i == firstCall || p.Signature != ""):
			return nil, errors.New("a thought signature is missing or corrupted")
		case p.Call != nil:
			entries = append(entries, entry{kind: "call", text: string(p.Call.Args), id: p.Call.ID})
		case p.Response != nil && p.Response.Name == "work":
			entries = append(entries, entry{kind: "result", text: p.Response.Response["output"] + p.Response.Response["error"], id: p.Response.ID})
		case p.Text == "" && p.Inline == nil:
			return nil, errors.New("a part has no data, or a result no name")
		case c.Role == "model":
			entries = append(entries, entry{kind: "assistant", text: p.Text})
		default:
			entries = append(entries, entry{kind: "user", text: cmp.Or(p.Text, "<image>")})
		}
	}
	return entries, nil
}

func (geminiAPI) write(model string, _ int, r reply) []event {
	var events []event
	emit := func(p place, part object, finish string) {
		candidate := object{"content": object{"role": "model", "parts": []object{part}}}
		usage := object{"promptTokenCount": 100}
		if finish != "" {
			candidate["finishReason"] = finish
			usage = object{"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 4, "thoughtsTokenCount": 3}
		}
		events = append(events, at(p, object{"candidates": []object{candidate}, "usageMetadata": usage}))
	}
	first, second := halves(r.thinking)
	emit(inThinking, object{"thought": true, "text": first}, "")
	emit("", object{"thought": true, "text": second}, "")
	if first, second := halves(r.text); r.text != "" {
		emit(inText, object{"text": first}, "")
		emit("", object{"text": second}, "")
	}
	for i, arguments := range r.calls { // each comes whole, so the nearest to stopping in one is stopping after it
		part := object{"functionCall": object{"name": "work", "args": jsontext.Value(arguments)}}
		if i == 0 {
			part["thoughtSignature"] = sign(model, "")
		}
		emit(inArguments, part, "")
	}
	emit(beforeEnd, object{"text": ""}, "")
	last := object{"text": ""}
	if len(r.calls) == 0 {
		last["thoughtSignature"] = sign(model, "")
	}
	emit("", last, "STOP")
	return events
}
