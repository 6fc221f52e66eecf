package provider

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/midturn/midturn/llm"
)

// KeyFix ends the message of an [llm.Auth] error. Whoever knows where the key
// came from can put something better in its place.
const KeyFix = "Check the API key"

// sort says what can be done about a failure. One set of rules serves every
// API, because routers pass their upstream's errors through. The status alone
// is not enough: a spent quota is often a 429, and a bad request a 500.
func (f *Failure) sort(model llm.Info) (kind llm.ErrorKind, fix string) {
	status := f.status
	if status == 0 || status == http.StatusBadGateway {
		status = cmp.Or(f.inner, status)
	}
	text := f.message + f.labels
	switch {
	case status == http.StatusPaymentRequired || quotaSpent(text):
		return llm.Quota, "Add credit, wait for the allowance to renew, or choose another model"
	case status == http.StatusTooManyRequests:
		return llm.Transient, ""
	case status == http.StatusRequestEntityTooLarge || contextFull(text):
		return llm.Overflow, "Compact the conversation, or choose a model with a larger context"
	case status == http.StatusUnauthorized || Mentions(text, "api_key_invalid", "invalid_api_key", "authentication_error", "incorrect api key"):
		return llm.Auth, KeyFix
	case status <= http.StatusInternalServerError && Mentions(text, "image input", "image_url", "multimodal", "support image", "support vision"):
		return llm.Rejected, "" // the fix depends on the request: see refusedImages
	case Mentions(text, "model_not_found", "model not exist", "not a valid model", "invalid model", "unknown model"),
		status == http.StatusNotFound && Mentions(f.message, "model"):
		return llm.Rejected, fmt.Sprintf("Check the model's name, %q, against those that the server offers", model.ID)
	case status == http.StatusForbidden && !Mentions(text, "moderation"):
		return llm.Auth, KeyFix
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return llm.Rejected, fmt.Sprintf("Check the base URL, %s, and the model's name, %q", model.BaseURL, model.ID)
	case status == http.StatusNotImplemented || badRequest(text):
		return llm.Rejected, ""
	case status == 0 || status == http.StatusRequestTimeout || status >= 500:
		return llm.Transient, ""
	}
	return llm.Rejected, ""
}

func quotaSpent(text string) bool {
	if Mentions(text, "perday", "per-day", "limit: 0,") {
		return true
	}
	// Gemini and DashScope word their limits for a minute like a spent quota.
	if Mentions(text, "perminute", "retrydelay", "#token-limit", "allocated quota exceeded") {
		return false
	}
	return Mentions(text, "insufficient_quota", "exceeded your current quota", "exceeded_current_quota", "billing_error",
		"billing_hard_limit", "credit balance", "insufficient balance", "insufficient credits", "credits are depleted",
		"arrearage", "usage limit", "usage_limit", "spend limit", "spend_limit", "spending limit", "key limit exceeded", "余额不足")
}

func contextFull(text string) bool {
	return Mentions(text, "context_length_exceeded", "context length", "context window", "context_window_exceeded",
		"context size", "exceed_context_size", "exceed context limit", "prompt is too long", "prompt too long",
		"input is too long", "maximum prompt length", "maximum number of tokens allowed", "exceeded model token limit",
		"reduce the length of the messages", "range of input length", "prompt exceeds max length", "maximum model length")
}

// badRequest knows a fault in the request that arrives with the status of a fault in the server.
func badRequest(text string) bool {
	return Mentions(text, "invalid_request", "invalid_argument", "invalid_prompt", "badrequest", "not_found_error", "permission_error",
		"_policy", "invalid_image", "image_too_", "image_parse_error", "data_inspection_failed",
		"jinja", "raise_exception", "chat template", "roles must alternate", "failed to parse tool call arguments", "failed to parse messages")
}
