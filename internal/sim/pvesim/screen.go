package pvesim

import (
	"bytes"
	"crypto/des" //nolint:gosec // as VNC requires
	"crypto/rand"
	"encoding/binary"
	"io"
	"math/bits"
	"net"
)

// showScreen is just enough of a VNC server to ask for [VNCPassword] and show a
// grey chessboard, once, to a client that takes 32 bits a pixel.
func showScreen(client net.Conn, name string) {
	defer client.Close()
	const width, height, square = 640, 400, 40
	// After an error every read is empty, and the password check ends the talk.
	send := func(fields ...any) {
		var message bytes.Buffer
		for _, field := range fields {
			_ = binary.Write(&message, binary.BigEndian, field)
		}
		_, _ = client.Write(message.Bytes())
	}
	receive := func(size int64) []byte {
		data, _ := io.ReadAll(io.LimitReader(client, size))
		return data
	}

	send([]byte("RFB 003.008\n"))
	receive(12)
	send([]byte{1, 2})
	receive(1)
	challenge := []byte(rand.Text()[:16])
	send(challenge)
	if !bytes.Equal(receive(16), answerTo(challenge)) {
		const reason = "Authentication failed"
		send([]uint32{1, uint32(len(reason))}, []byte(reason))
		return
	}
	send(uint32(0))
	receive(1)
	pixelFormat := []byte{32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 16, 8, 0, 0, 0, 0}
	send([]uint16{width, height}, pixelFormat, []byte{0, 0, 0, byte(len(name))}, []byte(name)) //nolint:gosec // a short label
	receive(1)

	pixels := make([]byte, 4*width*height)
	for i := range pixels {
		if x, y := i/4%width, i/4/width; i%4 == 3 {
			pixels[i] = 0xff // padding, which noVNC 1.3 may take for opacity
		} else if (x/square+y/square)%2 == 0 {
			pixels[i] = 0x40
		}
	}
	go send([]uint16{0, 1, 0, 0, width, height, 0, 0}, pixels) // one rectangle, raw
	_, _ = io.Copy(io.Discard, client)
}

func answerTo(challenge []byte) []byte {
	key := []byte(VNCPassword)
	for i := range key {
		key[i] = bits.Reverse8(key[i])
	}
	cipher, _ := des.NewCipher(key) //nolint:gosec // as VNC requires
	answer := make([]byte, len(challenge))
	cipher.Encrypt(answer, challenge)
	cipher.Encrypt(answer[8:], challenge[8:])
	return answer
}
