package host

import (
	"net/http"

	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

// originGuard keeps a foreign page from acting with the cookies of a user who has signed in.
func originGuard(trusted []string) (*http.CrossOriginProtection, error) {
	guard := http.NewCrossOriginProtection()
	for _, origin := range trusted {
		if err := guard.AddTrustedOrigin(origin); err != nil {
			return nil, wire.Invalidf("Config.TrustedOrigins: %v: write each as https://app.example.com", err)
		}
	}
	guard.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		httpapi.Refuse(w, wire.Refusef(wire.Forbidden, "a page of another origin may change nothing here: call from your back end, or in a Go host name the origin in Config.TrustedOrigins"))
	}))
	return guard, nil
}
