import io.unitycatalog.server.UnityCatalogServer;
import java.io.OutputStream;

/**
 * Runs the server on loopback until standard input closes. Its own main class would also open a
 * second port, on every interface.
 */
public class Launcher {
    public static void main(String[] arguments) throws Exception {
        UnityCatalogServer.builder().port(Integer.parseInt(arguments[0])).build().start();
        System.in.transferTo(OutputStream.nullOutputStream());
        Runtime.getRuntime().halt(0);
    }
}
