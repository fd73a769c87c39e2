package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
)

// securityHeaders are set on every response. The policy allows only the page's own files, and no conversion of strings to markup.
var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
}

// accessControl decides which requests are served.
type accessControl struct {
	hostNames   []string
	certificate *x509.Certificate // nil on loopback, as is tokenHash
	tokenHash   []byte            // hashed, so that the comparison does not leak the token's length
}

func (g *accessControl) requireToken(token string, certificate *x509.Certificate) {
	g.tokenHash, g.certificate = hashToken(token), certificate
	if name, err := os.Hostname(); err == nil {
		g.hostNames = append(g.hostNames, name)
	}
}

func hashToken(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// checkHostAndOrigin rejects DNS rebinding by the Host header, and cross-site requests by the Origin header.
func (g *accessControl) checkHostAndOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		switch {
		case !g.isOwnHost(r):
			http.Error(w, "the console does not go by this name: use its address, or add the name with --http-names", http.StatusForbidden)
		case isCrossSite(r):
			http.Error(w, "the console takes no requests from other sites", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnHost ignores the port, which a tunnel changes.
func (g *accessControl) isOwnHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsLoopback() || ip.IsUnspecified() && g.tokenHash != nil || ip == getLocalIP(r)) {
		return true
	}
	named := host != "" && slices.ContainsFunc(g.hostNames, func(name string) bool { return strings.EqualFold(name, host) })
	return named || g.certificate != nil && g.certificate.VerifyHostname(host) == nil
}

func getLocalIP(r *http.Request) netip.Addr {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return local.AddrPort().Addr().Unmap().WithZone("")
}

// isCrossSite permits only links to the page itself from other sites. A browser omits Origin for some requests, such as images, but sends Sec-Fetch-Site.
func isCrossSite(r *http.Request) bool {
	ownOrigin := "http://" + r.Host
	if r.TLS != nil {
		ownOrigin = "https://" + r.Host
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		return !strings.EqualFold(origin, ownOrigin)
	}
	return strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") && r.URL.Path != "/"
}

// authenticate requires the token, if one is configured. The token is sent in a header, because a URL would be logged
// and a cookie would be sent to the host's other ports.
func (g *accessControl) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if g.tokenHash == nil || strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(hashToken(given), g.tokenHash) == 1 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "this needs the token in console.token, in the folder of credentials", http.StatusUnauthorized)
	})
}

// setContentType sets the MIME types that browsers enforce, because the system's MIME table may be wrong.
func setContentType(files http.Handler) http.Handler {
	types := map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if contentType, known := types[path.Ext(r.URL.Path)]; known {
			w.Header().Set("Content-Type", contentType)
		}
		files.ServeHTTP(w, r)
	})
}
