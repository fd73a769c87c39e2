# From the repository's root: docker build -f deploy/Dockerfile -t rtid:local .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /rtid ./cmd/rtid
# A new volume copies this directory's mode, so that it suits whichever user the container runs as.
RUN mkdir -p /state/var/lib && mkdir -m 1777 /state/var/lib/rtid

FROM scratch
COPY --from=build /rtid /rtid
COPY --from=build /state /
ENV RTID_SAVES=/var/lib/rtid/saves
VOLUME /var/lib/rtid
USER 65532:65532
EXPOSE 15160/tcp 7946/tcp 7946/udp
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["/rtid", "health"]
ENTRYPOINT ["/rtid"]
CMD ["serve"]
