# Copy to /etc/profile.d/. Only for interactive shells, since output breaks scp and rsync.
case $- in
*i*) if command -v dibs >/dev/null; then dibs motd; fi ;;
esac
