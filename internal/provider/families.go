package provider

import "github.com/midturn/midturn/llm"

// What follows goes by a model's family, whichever host and API serve it.

// Bridge is the reply that stands between a tool result and a user message, for
// a model whose roles must alternate.
const Bridge = "I have the results."

// UnsignedCall is the thought signature that Gemini takes for a call that it did not write.
const UnsignedCall = "skip_thought_signature_validator"

// IsMistral reports whether a model's roles must alternate, and its call ids be short.
func IsMistral(model llm.Info) bool {
	return OnHost(model.BaseURL, "mistral.ai") ||
		Mentions(model.ID, "mistral", "mixtral", "ministral", "magistral", "devstral", "codestral", "pixtral", "voxtral")
}

// SignsCalls reports whether a model rejects a turn whose first call has no thought signature.
func SignsCalls(model llm.Info) bool {
	return Mentions(model.ID, "gemini") && !Mentions(model.ID, "gemini-1", "gemini-2")
}

// Switch returns the setting of a compatibility switch, or the guess if it has none.
func Switch(set *bool, guess bool) bool {
	if set != nil {
		return *set
	}
	return guess
}
