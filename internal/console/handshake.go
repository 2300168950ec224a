package console

import (
	"bytes"
	"context"
	"crypto/des" //nolint:gosec // VNC's challenge is DES; TLS is what protects it
	"errors"
	"fmt"
	"io"
	"math/bits"
	"time"
)

// Interlock goes through the opening of RFB (RFC 6143, 7.1 and 7.2) twice: as a
// client that knows Proxmox's password, and as a server that asks for none. From
// ClientInit on, the two sides talk to each other.

const (
	version = "RFB 003.008\n"

	securityNone     = 1
	securityPassword = 2
	accepted         = "\x00\x00\x00\x00"

	handshakeLimit = 15 * time.Second
)

// handshake is a conversation that stops at its first error.
type handshake struct {
	peer io.ReadWriter
	err  error
}

// shakeHands runs talk, and closes the peer if it fails, stalls or outlasts ctx.
func shakeHands(ctx context.Context, peer io.ReadWriteCloser, talk func(*handshake)) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { peer.Close() })
	h := handshake{peer: peer}
	if talk(&h); !stop() {
		return ctx.Err()
	}
	if h.err != nil {
		peer.Close()
	}
	return h.err
}

func (h *handshake) send(data []byte) {
	if h.err == nil {
		_, h.err = h.peer.Write(data)
	}
}

func (h *handshake) receive(size int) []byte {
	data := make([]byte, size)
	if h.err == nil {
		if _, err := io.ReadFull(h.peer, data); err != nil {
			h.err = errors.New("it closed the connection")
		}
	}
	return data
}

func (h *handshake) require(holds bool, format string, args ...any) {
	if h.err == nil && !holds {
		h.err = fmt.Errorf(format, args...)
	}
}

func (h *handshake) receiveVersion() {
	h.require(string(h.receive(len(version))) == version, "it does not speak RFB 3.8")
}

// logIn is the client's part.
func (h *handshake) logIn(password string) {
	h.receiveVersion()
	h.send([]byte(version))
	offered := h.receive(int(h.receive(1)[0]))
	h.require(bytes.Contains(offered, []byte{securityPassword}), "it offers the security types %v, and not a password", offered)
	h.send([]byte{securityPassword})
	h.send(respond(h.receive(2*des.BlockSize), password))
	h.require(string(h.receive(len(accepted))) == accepted, "it refused the password that Proxmox gave")
}

// greet is the server's part.
func (h *handshake) greet() {
	h.send([]byte(version))
	h.receiveVersion()
	h.send([]byte{1, securityNone})
	h.require(h.receive(1)[0] == securityNone, "it chose a security type that was not offered")
	h.send([]byte(accepted))
}

// respond encrypts the challenge under the password's first eight bytes, each
// with its bits reversed.
func respond(challenge []byte, password string) []byte {
	key := make([]byte, des.BlockSize)
	for i := range copy(key, password) {
		key[i] = bits.Reverse8(key[i])
	}
	cipher, _ := des.NewCipher(key) //nolint:gosec // see the import; it fails only for a key of another length
	response := make([]byte, len(challenge))
	for i := 0; i < len(challenge); i += des.BlockSize {
		cipher.Encrypt(response[i:], challenge[i:])
	}
	return response
}
