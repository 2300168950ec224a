package testenv

import (
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Proxy passes requests on to a server, with their Host as it came.
func Proxy(server *url.URL) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(server)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick answer closes the body under the proxy, which then drops the answer.
		_ = http.NewResponseController(w).EnableFullDuplex() // net/http's own writers all support it
		proxy.ServeHTTP(w, r)
	})
}
