# The controller and the verbs, without the demo. The base has glibc, root certificates and time zones, and no shell.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release -p serin --no-default-features --features aws
# Under Argo Rollouts' name it takes that controller's arguments, so a Deployment needs only a new image.
RUN mkdir /out && cp target/release/serin /out && ln -s serin /out/rollouts-controller
RUN scripts/notices --no-default-features --features aws >THIRD-PARTY-LICENSES

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
COPY --from=build /src/LICENSE /src/THIRD-PARTY-LICENSES /usr/share/doc/serin/
USER 65532:65532
EXPOSE 8080 8090
ENTRYPOINT ["/usr/local/bin/rollouts-controller"]
