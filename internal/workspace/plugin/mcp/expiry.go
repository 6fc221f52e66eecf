package mcp

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// The specification has a server answer 404 in a session that it does not know. Many answer 400, and some
// 500, 503, or an error under 200: github.com/modelcontextprotocol/python-sdk/issues/1004,
// github.com/punkpeye/fastmcp/issues/121 and github.com/onyx-dot-app/agent-wiki/pull/158.

// isForgotten reports whether a call failed because the server does not know the session. Short of a 404,
// a ping tells that from a fault of the call, for which the session and what it holds must not be given up.
func (a *attempt) isForgotten(ctx context.Context, err error) bool {
	if a.link.session.ID() == "" || !mayMeanForgotten(err) {
		return false
	}
	if r, ok := errors.AsType[*refusal](err); ok && r.status == http.StatusNotFound {
		return true
	}
	// Another call may have found out, and closed the session to our ping.
	return mayMeanForgotten(a.link.session.Ping(ctx, nil)) || isClosed(a.expired)
}

// mayMeanForgotten is false of the failures that pass by themselves, and of a server that has no ping.
func mayMeanForgotten(err error) bool {
	if r, ok := errors.AsType[*refusal](err); ok {
		passing := []int{http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusGatewayTimeout}
		return !slices.Contains(passing, r.status)
	}
	if _, unreached := errors.AsType[*url.Error](err); unreached || isHangUp(err) {
		return false
	}
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code != jsonrpc.CodeMethodNotFound
}

// turnedAway reports whether a call was refused before it could run. Any other failure may have followed its work.
func turnedAway(err error) bool {
	statuses := []int{
		http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden,
		http.StatusNotFound, http.StatusGone, http.StatusUnprocessableEntity,
	}
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.status)
}
