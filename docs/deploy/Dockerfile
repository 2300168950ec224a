# From the top of the repository:
#   docker build -f docs/deploy/Dockerfile --build-arg VERSION=v1.0.0 -t interlock .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X interlock/internal/daemon.release=$VERSION" -o /interlock ./cmd/interlock \
    && mkdir -m 700 /out /out/etc /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /interlock /usr/local/bin/interlock
# A new named volume takes its owner from these.
COPY --from=build --chown=65532:65532 --chmod=700 /out/etc /etc/interlock
COPY --from=build --chown=65532:65532 --chmod=700 /out/data /var/lib/interlock
USER 65532:65532
WORKDIR /etc/interlock
VOLUME /var/lib/interlock
EXPOSE 7470
ENTRYPOINT ["/usr/local/bin/interlock"]
CMD ["serve"]
