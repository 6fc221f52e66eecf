// Package contract holds the test that every provider's adapter must pass: a real
// session is steered, interrupted, aborted and crashed, and each request that
// follows must be one that the provider accepts.
//
// The strict servers here reject what the hosted services are documented or
// reported to reject. The same APIs also meet a real llama-server.
package contract
