import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.*;
import java.io.IOException;
import java.util.*;
import java.util.concurrent.*;

/** Programs for RabbitMQ's Java client. Each prints what its consumers received. */
public class Clients {
  static final ConnectionFactory factory = new ConnectionFactory();

  /** A consumer on a connection of its own. */
  static class Inbox {
    final Channel channel = connect();
    final BlockingQueue<Delivery> deliveries = new LinkedBlockingQueue<>();
    Delivery last;

    Inbox() throws Exception {}

    Inbox consume(String queue, int prefetch, boolean autoAck) throws IOException {
      channel.basicQos(prefetch);
      channel.basicConsume(queue, autoAck, (tag, delivery) -> deliveries.add(delivery), tag -> {});
      return this;
    }

    Inbox subscribe(String exchange, String... keys) throws IOException {
      String queue = channel.queueDeclare().getQueue();
      for (String key : keys) channel.queueBind(queue, exchange, key);
      return consume(queue, 0, true);
    }

    String take(int count) throws InterruptedException {
      List<String> bodies = new ArrayList<>();
      while (bodies.size() < count) {
        last = deliveries.take();
        bodies.add(new String(last.getBody(), UTF_8));
      }
      return String.join(" ", bodies);
    }

    void ack() throws IOException {
      channel.basicAck(last.getEnvelope().getDeliveryTag(), true);
    }

    void answer() throws Exception {
      String reply = take(1).toUpperCase();
      AMQP.BasicProperties request = last.getProperties();
      send(channel, "", request.getReplyTo(), properties(request.getCorrelationId(), null), reply);
      ack();
    }
  }

  static Channel connect() throws Exception {
    return factory.newConnection().createChannel();
  }

  static AMQP.BasicProperties properties(String id, String replyTo) {
    return MessageProperties.PERSISTENT_TEXT_PLAIN.builder().correlationId(id).replyTo(replyTo).build();
  }

  static void send(Channel channel, String exchange, String key, AMQP.BasicProperties properties,
      String... bodies) throws IOException {
    for (String body : bodies) channel.basicPublish(exchange, key, properties, body.getBytes(UTF_8));
  }

  static void sendKeys(Channel channel, String exchange, String... keys) throws IOException {
    for (String key : keys) send(channel, exchange, key, null, key);
  }

  static void show(String pattern, String... received) {
    System.out.println(pattern + ": " + String.join(" | ", received));
  }

  static void patterns() throws Exception {
    Channel out = connect();
    out.queueDeclare("hello", false, false, false, null);
    send(out, "", "hello", null, "héllo");
    show("simple", new Inbox().consume("hello", 0, true).take(1));

    out.queueDeclare("tasks", true, false, false, null);
    Inbox slow = new Inbox().consume("tasks", 1, false), quick = new Inbox().consume("tasks", 1, false);
    send(out, "", "tasks", MessageProperties.PERSISTENT_TEXT_PLAIN, "1", "2", "3", "4");
    String held = slow.take(1);
    List<String> done = new ArrayList<>();
    while (done.size() < 4) {
      if (done.size() == 3) slow.channel.getConnection().abort();
      done.add(quick.take(1));
      quick.ack();
    }
    show("work queue", held, String.join(" ", done));

    out.exchangeDeclare("news", BuiltinExchangeType.FANOUT);
    Inbox first = new Inbox().subscribe("news", ""), second = new Inbox().subscribe("news", "");
    sendKeys(out, "news", "a", "b");
    show("publish and subscribe", first.take(2), second.take(2));

    out.exchangeDeclare("logs", BuiltinExchangeType.DIRECT);
    first = new Inbox().subscribe("logs", "error");
    second = new Inbox().subscribe("logs", "info", "error");
    sendKeys(out, "logs", "debug", "info", "error");
    show("routing", first.take(1), second.take(2));

    out.exchangeDeclare("sites", BuiltinExchangeType.TOPIC);
    first = new Inbox().subscribe("sites", "*.com");
    second = new Inbox().subscribe("sites", "www.#", "#.org");
    sendKeys(out, "sites", "a.net", "www.a.com", "www.a.org", "a.com", "www");
    show("topics", first.take(1), second.take(3));

    out.queueDeclare("shout", false, false, false, null);
    Inbox server = new Inbox().consume("shout", 1, false), caller = new Inbox();
    String replies = caller.channel.queueDeclare().getQueue();
    send(caller.consume(replies, 0, true).channel, "", "shout", properties("7", replies), "hi");
    server.answer();
    show("rpc", caller.take(1), caller.last.getProperties().getCorrelationId());
  }

  /** What RabbitAdmin, two listener containers and RabbitTemplate do by default. */
  static void spring() throws Exception {
    factory.setAutomaticRecoveryEnabled(false);
    Channel template = connect();
    for (int start = 0; start < 2; ++start) {
      template.exchangeDeclare("shop", "direct", true, false, false, new HashMap<>());
      template.queueDeclare("orders", true, false, false, new HashMap<>());
      template.queueBind("orders", "shop", "order", new HashMap<>());
    }
    Inbox first = new Inbox(), second = new Inbox();
    for (Inbox listener : List.of(first, second)) {
      listener.channel.queueDeclarePassive("orders");
      listener.consume("orders", 250, false);
    }
    send(template, "shop", "order", properties(null, null), "1", "2", "3", "4", "5", "6");
    show("listeners", first.take(3), second.take(3));
    first.ack();
    second.ack();

    String anonymous = "spring.gen-" + UUID.randomUUID();
    template.queueDeclare(anonymous, false, true, true, Map.of("x-queue-leader-locator", "client-local"));
    show("anonymous", template.queueDeclarePassive(anonymous).getMessageCount() + "");

    // The template asks this to learn whether the broker has direct reply-to.
    String direct = "amq.rabbitmq.reply-to";
    template.queueDeclarePassive(direct);
    Inbox caller = new Inbox().consume(direct, 250, true);
    for (Inbox listener : List.of(first, second)) {
      String id = listener == first ? "1" : "2";
      send(caller.channel, "shop", "order", properties(id, direct), "call" + id);
      listener.answer();
      show("convertSendAndReceive", caller.take(1), caller.last.getProperties().getCorrelationId());
    }
  }

  public static void main(String[] args) throws Exception {
    factory.setUri(args[1]);
    factory.setThreadFactory(task -> {
      Thread thread = new Thread(task);
      thread.setDaemon(true);
      return thread;
    });
    Clients.class.getDeclaredMethod(args[0]).invoke(null);
  }
}
